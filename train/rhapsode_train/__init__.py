"""Documents to a model file. The only package that imports Keras."""

"""A pretrained Llama-shaped transformer: its 8-bit weights, its layers in onnxruntime, and its cache."""

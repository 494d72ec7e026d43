"""Models side by side: their curves, figures and samples. The web page shows the same curves and figures."""

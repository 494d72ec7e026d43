"""From a network's logits to samples that keep to their constraints."""

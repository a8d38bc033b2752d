"""What gated samples show of each plot."""

"""From forecasts to the answers that an adviser reads."""

"""Learning and prediction: transcripts in, forecasts out."""

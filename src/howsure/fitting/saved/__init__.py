"""The parts of the model file: its container, its records, and the conversion of earlier formats."""

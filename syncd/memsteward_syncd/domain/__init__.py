"""What a memory is, its limits, and who may read it. Nothing here is stored or sent."""

"""What a guest runs and says, whatever the engine: its images, its job and its console."""

"""Pictures of what a student's code does. They run as tasks do, but nothing judges them."""

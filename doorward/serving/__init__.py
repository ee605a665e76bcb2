"""Running the application: uvicorn, and the supervisor of several workers."""

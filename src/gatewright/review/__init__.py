"""The review app's server: routes and views."""

"""What `install/open-dashboard.cmd` runs once it has found Python: `install`, and then `start`."""

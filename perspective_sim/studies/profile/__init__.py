"""Where a scheme's cost arises: samples -> tables and flame graphs."""

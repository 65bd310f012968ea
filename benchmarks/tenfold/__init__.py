"""Every feature through every interface, in an organisation of the usual size and in one ten times that."""

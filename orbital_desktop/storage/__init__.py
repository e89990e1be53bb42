"""Files: the journal of a live run, and HDF5 at rest."""

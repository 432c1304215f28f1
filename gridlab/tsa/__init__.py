"""The transient stability classifier. It runs on a bare GPU machine: no grid package is needed."""

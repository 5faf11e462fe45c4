"""Terraform and OpenTofu: a folder of HCL, or the JSON of a plan."""

"""Terraform's AWS provider."""

"""Pulumi's previews and states. Its providers are made from Terraform's, so it is read in Terraform's terms."""

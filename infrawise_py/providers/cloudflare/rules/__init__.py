"""The rules that hold on Cloudflare alone. One file per rule."""

"""The Serverless Framework's variables and stages, which are the same for any provider."""

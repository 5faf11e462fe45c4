"""A Serverless Framework service, as the template that the framework would make of it."""

"""Infrastructure code into the model.

Every language is first put as CloudFormation's resource types and property names, so that the model is built once.
"""

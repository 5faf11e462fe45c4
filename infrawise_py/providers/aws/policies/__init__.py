"""IAM policies, judged with three answers: allows, refuses, cannot tell."""

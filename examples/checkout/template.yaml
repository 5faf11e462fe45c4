# A state machine that retries a payment while the first try may still be running.
Transform: AWS::Serverless-2016-10-31
Resources:
  ChargeCard:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.14
      Handler: app.charge
      CodeUri: s3://example-artifacts/checkout.zip
      MemorySize: 512
      Timeout: 300
  Checkout:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: checkout.asl.json
      DefinitionSubstitutions:
        ChargeCardArn: !GetAtt ChargeCard.Arn
      Policies:
        - LambdaInvokePolicy:
            FunctionName: !Ref ChargeCard

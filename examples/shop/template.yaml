# A stack with faults on purpose, to try infrawise lint on. main.tf is the same stack in Terraform.
Transform: AWS::Serverless-2016-10-31

Globals:
  Function:
    Runtime: python3.14
    Handler: app.handle
    CodeUri: src/

Resources:
  Emails:
    Type: AWS::SQS::Queue
    Properties:
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt EmailsDlq.Arn
        maxReceiveCount: 1
  EmailsDlq:
    Type: AWS::SQS::Queue
  SendEmail:
    Type: AWS::Serverless::Function
    Properties:
      Timeout: 15
      ReservedConcurrentExecutions: 2
      Events:
        Emails:
          Type: SQS
          Properties:
            Queue: !GetAtt Emails.Arn

  Clicks:
    Type: AWS::Kinesis::Stream
    Properties:
      ShardCount: 4
  RankProducts:
    Type: AWS::Serverless::Function
    Properties:
      Timeout: 60
      Events:
        Clicks:
          Type: Kinesis
          Properties:
            Stream: !GetAtt Clicks.Arn
            StartingPosition: LATEST
        Storefront:
          Type: HttpApi

  StockLow:
    Type: AWS::SNS::Topic
  Restock:
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: alias/aws/sqs
  RestockPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Restock]
      PolicyDocument:
        Statement:
          - Effect: Allow
            Principal: {Service: sns.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Restock.Arn
            Condition: {ArnEquals: {aws:SourceArn: !Ref StockLow}}
  RestockSubscription:
    Type: AWS::SNS::Subscription
    Properties:
      TopicArn: !Ref StockLow
      Protocol: sqs
      Endpoint: !GetAtt Restock.Arn
  ReorderStock:
    Type: AWS::Serverless::Function
    Properties:
      Environment:
        Variables:
          TOPIC: !Ref StockLow
      Events:
        StockLow:
          Type: SNS
          Properties:
            Topic: !Ref StockLow

Transform: AWS::Serverless-2016-10-31
Resources:
  Worker:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.12
      Timeout: 17
      MemorySize: 256
      ReservedConcurrentExecutions: 7
      Environment: {Variables: {NEXT: !Ref OrdersFifo}}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt Crashes.Arn}
      EventInvokeConfig:
        MaximumRetryAttempts: 1
        MaximumEventAgeInSeconds: 300
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt Failures.Arn}
          OnSuccess: {Type: SQS, Destination: !GetAtt Jobs.Arn}
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt Jobs.Arn
            Enabled: false
            BatchSize: 25
            MaximumBatchingWindowInSeconds: 4
            ScalingConfig: {MaximumConcurrency: 6}
            FunctionResponseTypes: [ReportBatchItemFailures]
            FilterCriteria: {Filters: [{Pattern: '{"body": ["a"]}'}]}
        Orders:
          Type: SQS
          Properties:
            Queue: !GetAtt OrdersFifo.Arn
            ProvisionedPollerConfig: {MinimumPollers: 3, MaximumPollers: 9, PollerGroupName: shared}
        Clicks:
          Type: Kinesis
          Properties:
            Stream: !GetAtt Clicks.Arn
            StartingPosition: LATEST
            ParallelizationFactor: 3
            MaximumRetryAttempts: 4
            MaximumRecordAgeInSeconds: 900
            BisectBatchOnFunctionError: true
            DestinationConfig: {OnFailure: {Destination: !GetAtt Failures.Arn}}
        News:
          Type: SNS
          Properties:
            Topic: !Ref News
            RedrivePolicy: {deadLetterTargetArn: !GetAtt Failures.Arn}
        Sale:
          Type: EventBridgeRule
          Properties:
            Pattern: {source: [shop]}
            State: DISABLED
            DeadLetterConfig: {Arn: !GetAtt Failures.Arn}
        Nightly:
          Type: ScheduleV2
          Properties:
            ScheduleExpression: rate(1 day)
            State: DISABLED
            DeadLetterConfig: {Arn: !GetAtt Failures.Arn}
        Uploads:
          Type: S3
          Properties: {Bucket: !Ref Uploads, Events: "s3:ObjectCreated:*"}
        Shop:
          Type: HttpApi
          Properties: {TimeoutInMillis: 12000}
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 111
      MessageRetentionPeriod: 86400
      KmsMasterKeyId: alias/aws/sqs
      RedrivePolicy: {deadLetterTargetArn: !GetAtt JobsDlq.Arn, maxReceiveCount: 3}
  JobsDlq: {Type: AWS::SQS::Queue}
  Failures: {Type: AWS::SQS::Queue}
  Crashes: {Type: AWS::SQS::Queue}
  OrdersFifo:
    Type: AWS::SQS::Queue
    Properties: {FifoQueue: true}
  Clicks:
    Type: AWS::Kinesis::Stream
    Properties: {ShardCount: 3, RetentionPeriodHours: 48}
  News: {Type: AWS::SNS::Topic}
  Uploads: {Type: AWS::S3::Bucket}
  Relay:
    Type: AWS::Pipes::Pipe
    Properties:
      Source: !GetAtt Clicks.Arn
      Target: !GetAtt Jobs.Arn
      DesiredState: STOPPED
      SourceParameters:
        FilterCriteria: {Filters: [{Pattern: '{"body": ["a"]}'}]}
        KinesisStreamParameters: {StartingPosition: LATEST, DeadLetterConfig: {Arn: !GetAtt Failures.Arn}}
  NotEmpty:
    Type: AWS::CloudWatch::Alarm
    Properties:
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt JobsDlq.QueueName}]

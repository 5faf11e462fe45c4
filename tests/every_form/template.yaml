# The less usual ways to write things. Its model is held in snapshots/.
Transform: [AWS::LanguageExtensions, AWS::Serverless-2016-10-31]
Parameters:
  Open: {Type: String}
  Subnets: {Type: CommaDelimitedList, Default: "subnet-0a1b2c3d, subnet-4e5f6a7b"}
Globals:
  Function:
    Timeout: 11
    MemorySize: 256
    Runtime: python3.13
    Environment: {Variables: {OUT: !Ref Out}}
Resources:
  Out: {Type: AWS::SQS::Queue, Properties: {QueueName: out}}
  Dead: {Type: AWS::SQS::Queue, Properties: {KmsMasterKeyId: !Ref KeyName}}
  Locked: {Type: AWS::SQS::Queue, Properties: {KmsMasterKeyId: !GetAtt Bare.Arn, RedrivePolicy: '{"maxReceiveCount": 2}'}}
  Theirs: {Type: AWS::SQS::Queue, Properties: {KmsMasterKeyId: !Ref Open, VisibilityTimeout: 43201, FifoQueue: maybe}}
  Bare: {Type: AWS::KMS::Key}
  Key:
    Type: AWS::KMS::Key
    Properties:
      KeyPolicy:
        Statement:
          - {Effect: Allow, Action: kms:*, Principal: {AWS: !Sub "arn:aws:iam::${AWS::AccountId}:root"}}
          - {Effect: Allow, Action: [kms:Decrypt, kms:GenerateDataKey*], Principal: {Service: sns.amazonaws.com}}
  KeyName: {Type: AWS::KMS::Alias, Properties: {AliasName: alias/mine, TargetKeyId: !Ref Key}}
  Clicks: {Type: AWS::Kinesis::Stream, Properties: {StreamModeDetails: {StreamMode: ON_DEMAND}}}
  FanOut: {Type: AWS::Kinesis::StreamConsumer, Properties: {StreamARN: !GetAtt Clicks.Arn}}
  Table: {Type: AWS::DynamoDB::Table}
  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      NotificationConfiguration:
        QueueConfigurations: [{Queue: !GetAtt Out.Arn}]
        TopicConfigurations: [{Topic: !Ref News}]
  Notified:
    Type: Custom::S3BucketNotifications
    Properties:
      BucketName: uploads
      NotificationConfiguration: {LambdaFunctionConfigurations: [{LambdaFunctionArn: !Ref Live}]}
  Existing: {Type: Custom::S3, Properties: {BucketName: old, FunctionName: plain}}
  News:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: [{Protocol: email, Endpoint: a@example.test}, {Protocol: sqs, Endpoint: !GetAtt Out.Arn}]
  Either: {Type: AWS::SNS::Subscription, Properties: {TopicArn: !Ref News, Protocol: !Ref Open, Endpoint: !Ref Open}}
  Bus: {Type: AWS::Events::EventBus, Properties: {DeadLetterConfig: {Arn: !GetAtt Dead.Arn}}}
  Rule:
    Type: AWS::Events::Rule
    Properties: {RoleArn: !Ref Open, Targets: [{Arn: !GetAtt Out.Arn}, {Id: b, Arn: !Ref Open}]}
  Enriched: {Type: AWS::Pipes::Pipe, Properties: {Source: "smk://b:1", Target: !Ref News, Enrichment: !GetAtt Plain.Arn}}
  Stepped:
    Type: AWS::Pipes::Pipe
    Properties: {Source: !GetAtt Out.Arn, Target: !Ref News, Enrichment: "arn:aws:states:::stateMachine:a"}
  Http: {Type: AWS::Serverless::HttpApi}
  Rest:
    Type: AWS::Serverless::Api
    Properties:
      DefinitionBody:
        paths:
          /defined:
            x-amazon-apigateway-any-method:
              x-amazon-apigateway-integration:
                uri: !Sub arn:aws:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${Plain.Arn}/invocations
                timeoutInMillis: 5000
  Later:
    Type: AWS::ApiGateway::Method
    Properties:
      RestApiId: !Ref Rest
      Integration:
        Uri: !Sub arn:aws:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${Plain.Arn}/invocations
        RequestParameters: {integration.request.header.X-Amz-Invocation-Type: "'Event'"}
  Backend: {Type: AWS::ApiGateway::Method, Properties: {RestApiId: !Ref Rest, Integration: {Uri: "https://example.test"}}}
  Proxied: {Type: AWS::ApiGatewayV2::Integration, Properties: {IntegrationType: HTTP_PROXY, IntegrationUri: !Ref Open}}
  Quick: {Type: AWS::ApiGatewayV2::Api, Properties: {ProtocolType: HTTP, Target: !GetAtt Plain.Arn}}
  Remote: {Type: AWS::ApiGateway::RestApi, Properties: {BodyS3Location: {Bucket: b, Key: k}}}
  Events:
    Type: AWS::Serverless::Function
    IgnoreGlobals: [MemorySize]
    Properties:
      AutoPublishAlias: live
      ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 3}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt Dead.Arn}
      Environment: {Variables: {DB: !GetAtt Db.Endpoint.Address, NAME: !GetAtt Dead.QueueName}}
      EventInvokeConfig: {MaximumRetryAttempts: 0, DestinationConfig: {OnFailure: {Type: SQS}}}
      VpcConfig: {SubnetIds: [!Ref A, !Ref B]}
      Events:
        Stream: {Type: Kinesis, Properties: {Stream: !GetAtt FanOut.ConsumerARN, StartingPosition: LATEST}}
        Changes: {Type: DynamoDB, Properties: {Stream: !GetAtt Table.StreamArn, StartingPosition: LATEST}}
        Own: {Type: SelfManagedKafka, Properties: {Topics: [a], ConsumptionMode: Queue}}
        Managed: {Type: MSK, Properties: {Stream: !Ref Open, Topics: [a], ProvisionedPollerConfig: {MinimumPollers: 1}}}
        Broker: {Type: MQ, Properties: {Broker: !Ref Open, Queues: [a]}}
        Buffered: {Type: SNS, Properties: {Topic: !Ref News, SqsSubscription: true}}
        Through: {Type: SNS, Properties: {Topic: !Ref News, SqsSubscription: {QueueArn: !GetAtt Out.Arn, BatchSize: 2}}}
        Direct: {Type: SNS, Properties: {Topic: !Ref News, SqsSubscription: false}}
        Nightly: {Type: Schedule, Properties: {Enabled: false, DeadLetterConfig: {Type: SQS}}}
        Hourly: {Type: ScheduleV2, Properties: {DeadLetterConfig: {Arn: !GetAtt Dead.Arn}}}
        Upload: {Type: S3, Properties: {Bucket: Bucket}}
        Implicit: {Type: Api, Properties: {Path: /, Method: get}}
        Defined: {Type: Api, Properties: {RestApiId: Rest, Path: /defined, Method: ANY}}
        OnHttp: {Type: HttpApi, Properties: {ApiId: !Ref Http}}
        Logs: {Type: CloudWatchLogs}
  Image: {Type: AWS::Serverless::Function, IgnoreGlobals: "*", Properties: {PackageType: Image, Runtime: go1.x}}
  Plain:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: plain
      Timeout: !Select [1, !Split [",", "1,22"]]
      MemorySize: !Join ["", [{Fn::Length: [a, b]}, "56"]]
      CapacityProviderConfig: {Arn: !Ref Open}
      VpcConfig: {SubnetIds: !Ref Subnets}
      Environment: {Variables: {URL: !Sub "https://sqs.${AWS::Region}.amazonaws.com/${AWS::AccountId}/out"}}
  One: {Type: AWS::Lambda::Version, Properties: {FunctionName: !Ref Plain}}
  Live: {Type: AWS::Lambda::Alias, Properties: {FunctionName: !Ref Plain, Name: live, FunctionVersion: !GetAtt One.Version}}
  Pinned: {Type: AWS::Lambda::Alias, Properties: {FunctionName: plain, Name: old, FunctionVersion: 3}}
  OfOne: {Type: AWS::Lambda::EventInvokeConfig, Properties: {FunctionName: !Ref Plain, Qualifier: !GetAtt One.Version}}
  ByKind: {Type: AWS::Lambda::EventSourceMapping, Properties: {FunctionName: "plain:old", EventSourceArn: !ImportValue s, StartingPosition: LATEST}}
  Foreign: {Type: AWS::Lambda::EventSourceMapping, Properties: {FunctionName: !Ref One, EventSourceArn: "arn:aws:sqs:us-east-1:111111111111:out"}}
  A: {Type: AWS::EC2::Subnet, Properties: {AvailabilityZone: !Select [0, !GetAZs ""]}}
  B: {Type: AWS::EC2::Subnet, Properties: {AvailabilityZone: !Select [1, !GetAZs ""]}}
  Db: {Type: AWS::RDS::DBInstance, Properties: {Engine: postgres, DBInstanceClass: db.t3.micro, DBParameterGroupName: !Ref Tuned}}
  Tuned: {Type: AWS::RDS::DBParameterGroup, Properties: {Parameters: {max_connections: 77}}}
  Cluster:
    Type: AWS::RDS::DBCluster
    Properties: {Engine: aurora-postgresql, ServerlessV2ScalingConfiguration: {MinCapacity: 1, MaxCapacity: 4}}
  Writer: {Type: AWS::RDS::DBInstance, Properties: {DBClusterIdentifier: !Ref Cluster, DBInstanceClass: db.serverless}}
  Stray: {Type: AWS::RDS::DBInstance, Properties: {DBClusterIdentifier: !Ref Open}}
  Proxy: {Type: AWS::RDS::DBProxy}
  Fn::ForEach::Alarms:
    - Name
    - [out, else-where]
    - Watch&{Name}:
        Type: AWS::CloudWatch::Alarm
        Properties: {Namespace: AWS/SQS, MetricName: NumberOfMessagesSent, Dimensions: [{Name: QueueName, Value: !Ref Name}]}

# The less usual ways to write a service. Its model is held in snapshots/.
service: {name: shop}
plugins: [serverless-lift]
provider:
  name: aws
  region: eu-west-1
  runtime: python3.13
  vpc: {securityGroupIds: [sg-1], subnetIds: [subnet-0a1b2c3d]}
  apiGateway: {timeoutInMillis: 9000}
  environment: {MAIL: "${construct:mail.queueUrl}"}
functions:
  pollers:
    name: pollers-${aws:region}
    events:
      - alexaSkill: {}
        sqs: {arn: !GetAtt Jobs.Arn, filterPatterns: [{a: [é]}]}
      - sqs: {arn: {Fn::GetAtt: [pollers, Arn]}, filterPatterns: "${env:PATTERNS}"}
      - sqs: {arn: {Fn::Join: [":", [arn, aws, sqs, r, "1", far-jobs]]}}
      - sqs: {arn: {Fn::ImportValue: their-jobs}}
      - sqs: {arn: "${construct:mail.dlqArn}"}
      - sqs: {arn: "${construct:mail.other}"}
      - stream: arn:aws:kinesis:r:1:stream/clicks
      - stream: arn:aws:dynamodb:r:1:table/orders/stream/2027
      - stream: {arn: {Fn::Join: [":", [arn, aws, kinesis, r, "1", stream/views]]}, type: kinesis, batchSize: 5}
      - stream: {arn: "${env:STREAM}"}
      - kafka: {topic: my-topic}
      - msk: {arn: "arn:aws:kafka:r:1:cluster/main/1", topic: news}
      - activemq: {arn: "arn:aws:mq:r:1:broker:b:1", queue: work}
  pushed_to:
    vpc: null
    provisionedConcurrency: 2
    url: true
    destinations: {onFailure: pollers, onSuccess: {type: sqs, arn: !GetAtt Jobs.Arn}}
    events:
      - sns: news
      - sns: {topicName: news, redrivePolicy: {deadLetterTargetRef: Dead}}
      - sns: arn:aws:sns:r:1:far-news
      - sns: "${env:TOPIC}"
      - sns: {topicName: "${env:NAME}", redrivePolicy: {deadLetterTargetImport: {arn: their-dead}}}
      - sns: {arn: {Ref: Alerts}, topicName: alerts, redrivePolicy: {deadLetterTargetArn: "arn:aws:sqs:r:1:dead", deadLetterTargetRef: Dead}}
      - s3: uploads
      - s3: {bucket: archive, existing: true}
      - s3: {bucket: {Ref: Own}}
      - schedule: rate(1 day)
      - schedule: {rate: [rate(1 day), rate(2 days)], method: scheduler, enabled: false}
      - cloudwatchEvent: {event: {source: [shop]}}
      - eventBridge: {schedule: rate(1 day), deadLetterQueueArn: !GetAtt Dead.Arn}
      - eventBridge: {pattern: {source: [shop]}, eventBus: shop}
      - cloudwatchLog: /a
  routed:
    image: app
    vpc: {subnetIds: [subnet-4e5f6a7b]}
    maximumRetryAttempts: 1
    events:
      - http: GET my-orders/{id}
      - http: {method: post, path: a, async: true}
      - httpApi: GET /a
      - httpApi: GET /b
      - websocket: $connect
  unsure:
    deadLetter: {sqs: a}
    events:
      - http: {method: post, path: b, async: "${env:ASYNC}"}
  nothing:
constructs:
  mail: {type: queue, worker: {timeout: 10}, maxBatchingWindow: 5, alarm: a, encryption: kmsManaged}
  ordered: {type: queue, fifo: true, worker: routed, maxRetries: 9}
  slow: {type: queue, worker: {timeout: "${env:TIMEOUT}"}}
  site: {type: static-website}
resources:
  - Resources:
      Jobs: {Type: AWS::SQS::Queue}
      Dead: {Type: AWS::SQS::Queue}
      Alerts: {Type: AWS::SNS::Topic, Properties: {Subscription: [{Protocol: sqs, Endpoint: a}, {Protocol: sqs, Endpoint: !GetAtt Dead.Arn}]}}
      Own: {Type: AWS::S3::Bucket}
      pollers: {Type: AWS::SQS::Queue}
      PollersEventSourceMappingSQSJobs: {Properties: {BatchSize: 3}}
      PollersEventSourceMappingKinesisAny: {Properties: {BatchSize: 4}}
  - Resources:
      Alerts: {Properties: {Subscription: [{Endpoint: !GetAtt Jobs.Arn}]}}
    extensions:
      Dead: {Properties: {VisibilityTimeout: 99}}

# A push subscription that gives up waiting long before its service does, and dead letters that nothing keeps.
resource "google_cloud_run_v2_service" "invoices" {
  name     = "invoices"
  location = "europe-west1"
  template {
    timeout = "180s"
    containers {
      image = "example/invoices"
    }
  }
}

resource "google_pubsub_topic" "orders" {
  name = "orders"
}

resource "google_pubsub_topic" "failed" {
  name = "orders-failed"
}

resource "google_pubsub_subscription" "invoices" {
  name                 = "invoices"
  topic                = google_pubsub_topic.orders.id
  ack_deadline_seconds = 20
  push_config {
    push_endpoint = google_cloud_run_v2_service.invoices.uri
  }
  dead_letter_policy {
    dead_letter_topic = google_pubsub_topic.failed.id
  }
}

import azure.functions as func

app = func.FunctionApp()


@app.service_bus_queue_trigger(arg_name="message", queue_name="%PARCELS%", connection="BUS")
def ship(message: func.ServiceBusMessage) -> None:
    print(message.message_id)

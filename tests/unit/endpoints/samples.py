"""Small specs for the Endpoints tests."""

NAME = "orders.endpoints.acme.cloud.goog"


def openapi(version="1.0", name=NAME, extra=""):
    return f"""\
swagger: "2.0"
info:
  title: Orders
  version: "{version}"
host: {name}
paths:
  /orders:
    get:
      operationId: ListOrders
      responses:
        "200":
          description: Café orders
{extra}"""

"""The gRPC connections and credentials that the clients and `dreamweir.serve` share."""

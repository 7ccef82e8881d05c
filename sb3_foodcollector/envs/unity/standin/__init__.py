"""A stand-in for a Unity player: it is launched like a build and speaks ML-Agents' gRPC protocol.

It was written from the sources of ML-Agents, and is for tests and benchmarks. It is not Unity.
"""

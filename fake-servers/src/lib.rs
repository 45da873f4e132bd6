//! Scriptable fake MCP and MCPL servers over stdio, HTTP and WebSocket.

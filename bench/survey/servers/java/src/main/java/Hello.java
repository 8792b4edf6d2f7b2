import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema;

/** A hello server on the official Java SDK, over stdio. */
public final class Hello {
    private static final String INPUT = """
        {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}""";

    public static void main(String[] args) {
        McpJsonMapper json = McpJsonDefaults.getMapper();
        McpSchema.Tool greet = McpSchema.Tool.builder().name("greet").description("Greet a person.").inputSchema(json, INPUT).build();
        McpServer.sync(new StdioServerTransportProvider(json))
            .serverInfo("hello-java", "1.0.0")
            .capabilities(McpSchema.ServerCapabilities.builder().tools(false).build())
            .toolCall(greet, (exchange, request) ->
                McpSchema.CallToolResult.builder().addTextContent("Hello, " + request.arguments().get("name")).build())
            .build();
    }
}

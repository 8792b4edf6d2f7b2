//! A hello server on the official Rust SDK, over stdio.
use rmcp::{ServiceExt, handler::server::wrapper::Parameters, schemars, tool, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Person {
    name: String,
}

#[derive(Clone)]
struct Hello;

#[tool_router(server_handler)]
impl Hello {
    #[tool(description = "Greet a person.", annotations(read_only_hint = true))]
    fn greet(&self, Parameters(person): Parameters<Person>) -> String {
        format!("Hello, {}", person.name)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Hello.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

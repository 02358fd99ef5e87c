//! Starts and stops 100 servers in this process, one after another, and prints the milliseconds that each took to
//! serve. The benchmark runs it.

use std::time::Instant;

use coracle::{Config, Server, StartError};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), StartError> {
    for _ in 0..100 {
        let began = Instant::now();
        let server = Server::start(Config::temporary()).await?;
        println!("{:.1}", began.elapsed().as_secs_f64() * 1000.0);
        server.stop().await;
    }
    Ok(())
}

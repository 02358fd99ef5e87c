//! Tests that start real `coracle serve` processes.

mod abandoned_watch;
mod admission;
mod allocation;
mod audit;
mod authorization;
mod authorization_webhook;
mod certificate_requests;
mod closed_by_default;
mod controllers;
mod definitions;
mod encryption;
mod fixture;
mod helm;
mod kill;
mod kubectl;
mod kubernetes_service;
mod long_lists;
mod overload;
mod quota;
mod runner;
mod shell;
mod shutdown;
mod start_errors;
mod suite;
mod too_old_watch;

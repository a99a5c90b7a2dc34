mod runner;
mod suite;

//! The agents kit, on real files and real repositories.

mod doctor;
mod envelopes;
mod files;
mod items;
mod newer_foundry;
mod permissions;
mod projects;
mod rail;
mod runs;
mod settings;
mod shapes;
mod workshop;

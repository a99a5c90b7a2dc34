//! Renders a scene with vello, through wgpu and whichever Vulkan driver is installed, to a PNG file.
//!
//!     vello-example OUT.png [--frames N] [--msaa] [--against OTHER.png]
//!
//! `--against` compares the picture and the time with those of an earlier run, such as one on another driver.

mod picture;
mod render;
mod scene;

use std::env;
use std::error::Error;

use picture::Picture;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: vello-example OUT.png [--frames N] [--msaa] [--against OTHER.png]";

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let output = arguments.next().filter(|path| !path.starts_with("--")).ok_or(USAGE)?;
    let (mut frames, mut antialiasing, mut other) = (10, vello::AaConfig::Area, None);
    while let Some(option) = arguments.next() {
        match option.as_str() {
            "--frames" => frames = arguments.next().ok_or(USAGE)?.parse()?,
            "--msaa" => antialiasing = vello::AaConfig::Msaa16,
            "--against" => other = Some(Picture::read(&arguments.next().ok_or(USAGE)?)?),
            _ => return Err(USAGE.into()),
        }
    }
    let picture = render::render(&scene::harbour(), scene::SIZE, antialiasing, frames)?;
    picture.write(&output)?;
    other.map_or(Ok(()), |other| picture.compare(&other))
}

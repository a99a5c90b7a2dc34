//! The scene: a harbour at dusk, with every kind of paint that vello has but text.

use std::f64::consts::TAU;

use vello::Scene;
use vello::kurbo::{Affine, BezPath, Cap, Circle, Ellipse, Line, Point, Rect, RoundedRect, Shape, Stroke, Vec2};
use vello::peniko::{
    Blob, BrushRef, Color, Extend, Fill, Gradient, ImageAlphaType, ImageBrush, ImageData, ImageFormat, Mix,
};

pub const SIZE: [u32; 2] = [1024, 768];
const WIDTH: f64 = SIZE[0] as f64;
const HEIGHT: f64 = SIZE[1] as f64;
const HORIZON: f64 = 470.0;
const SUN: Point = Point::new(700.0, 300.0);

/// The same numbers from 0 to 1 on every run.
struct Dice(u32);

impl Dice {
    fn roll(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        f64::from(self.0 >> 8) / f64::from(1 << 24)
    }
}

fn color(rgb: u32) -> Color {
    let [_, red, green, blue] = rgb.to_be_bytes();
    Color::from_rgb8(red, green, blue)
}

fn fill<'a>(scene: &mut Scene, brush: impl Into<BrushRef<'a>>, shape: &impl Shape) {
    scene.fill(Fill::NonZero, Affine::IDENTITY, brush, None, shape);
}

pub fn harbour() -> Scene {
    let (mut scene, dice) = (Scene::new(), &mut Dice(7));
    sky(&mut scene, dice);
    hills(&mut scene, dice);
    sea(&mut scene, dice);
    for (x, y, scale, sail) in
        [(560.0, 520.0, 0.5, 0xf4e3c1), (820.0, 590.0, 0.9, 0xe4572e), (330.0, 660.0, 1.3, 0xffffff)]
    {
        boat(&mut scene, Affine::translate((x, y)) * Affine::scale(scale), color(sail));
    }
    compass(&mut scene, Point::new(130.0, 130.0));
    scene
}

fn sky(scene: &mut Scene, dice: &mut Dice) {
    let dusk = Gradient::new_linear((0.0, 0.0), (0.0, HORIZON)).with_stops([0x141b41, 0x7b3f8c, 0xf9a03f].map(color));
    fill(scene, &dusk, &Rect::new(0.0, 0.0, WIDTH, HORIZON));
    for _ in 0..400 {
        let star = Circle::new((dice.roll() * WIDTH, dice.roll().powi(2) * 300.0), 0.4 + dice.roll() * 1.2);
        fill(scene, Color::WHITE.with_alpha(dice.roll() as f32), &star);
    }
    let glow = [color(0xfff6d5), color(0xffd166), color(0xffd166).with_alpha(0.0)];
    fill(scene, &Gradient::new_radial(SUN, 150.0).with_stops(glow), &Circle::new(SUN, 150.0));
    scene.push_layer(Fill::NonZero, Mix::Screen, 0.7, Affine::IDENTITY, &Rect::new(0.0, 150.0, WIDTH, 380.0));
    for _ in 0..40 {
        let cloud =
            Ellipse::new((dice.roll() * WIDTH, 190.0 + dice.roll() * 150.0), (40.0 + dice.roll() * 80.0, 7.0), 0.0);
        fill(scene, color(0xd96c8a).with_alpha(0.5), &cloud);
    }
    scene.pop_layer();
}

fn hills(scene: &mut Scene, dice: &mut Dice) {
    for (height, shade) in [(130.0, 0x5c3a76), (85.0, 0x3d2b5f), (40.0, 0x241e45)] {
        let mut ridge = BezPath::new();
        ridge.move_to((-80.0, HORIZON));
        for step in 0..15 {
            let (x, mut peak) = (f64::from(step) * 80.0, || HORIZON - height * (0.3 + 0.7 * dice.roll()));
            ridge.quad_to((x - 40.0, peak()), (x, peak()));
        }
        ridge.line_to((WIDTH + 100.0, HORIZON));
        fill(scene, color(shade), &ridge);
    }
}

fn sea(scene: &mut Scene, dice: &mut Dice) {
    let water = Rect::new(0.0, HORIZON, WIDTH, HEIGHT);
    let depth = Gradient::new_linear((0.0, HORIZON), (0.0, HEIGHT)).with_stops([0x3a5a8c, 0x0b1d3a].map(color));
    fill(scene, &depth, &water);
    scene.push_clip_layer(Fill::NonZero, Affine::IDENTITY, &water);
    for _ in 0..900 {
        let start = Point::new(dice.roll() * WIDTH - 20.0, HORIZON + dice.roll().powi(2) * (HEIGHT - HORIZON));
        let size = 6.0 + (start.y - HORIZON) / 9.0;
        let mut wave = BezPath::new();
        wave.move_to(start);
        let along = |x: f64, y: f64| start + Vec2::new(x, y) * size;
        wave.curve_to(along(0.5, -0.25), along(1.0, 0.25), along(1.5, 0.0));
        let is_lit = (start.x + size - SUN.x).abs() < 30.0 + 2.0 * size;
        let shade = if is_lit { color(0xffd166) } else { color(0x7fa7d9).with_alpha(0.45) };
        scene.stroke(&Stroke::new(size / 14.0).with_caps(Cap::Round), Affine::IDENTITY, shade, None, &wave);
    }
    scene.pop_layer();
}

/// Stripes in a small image, which the sail repeats.
fn canvas(shade: Color) -> ImageBrush {
    let texel = |index: u32| if (index / 16 + index % 16 / 4) % 16 < 11 { shade } else { color(0x29335c) };
    let bytes: Vec<u8> = (0..16 * 16).flat_map(|index| texel(index).to_rgba8().to_u8_array()).collect();
    let (format, alpha_type) = (ImageFormat::Rgba8, ImageAlphaType::Alpha);
    ImageBrush::new(ImageData { data: Blob::from(bytes), format, alpha_type, width: 16, height: 16 })
        .with_extend(Extend::Repeat)
}

fn boat(scene: &mut Scene, place: Affine, sail: Color) {
    let path = |svg| BezPath::from_svg(svg).expect("the path is well formed");
    scene.draw_blurred_rounded_rect(place, Rect::new(-70.0, 14.0, 70.0, 36.0), Color::BLACK.with_alpha(0.6), 10.0, 7.0);
    scene.fill(Fill::NonZero, place, color(0x6b2d1f), None, &path("M-80 0 H85 Q65 28 45 28 H-55 Q-75 20 -80 0 Z"));
    let (main_sail, tilt) = (path("M4 -150 Q75 -80 70 -12 H4 Z"), Affine::rotate(0.2) * Affine::scale(1.7));
    scene.fill(Fill::NonZero, place, &canvas(sail), Some(tilt), &main_sail);
    scene.fill(Fill::NonZero, place, sail.with_alpha(0.85), None, &path("M-4 -135 Q-30 -60 -72 -10 H-4 Z"));
    scene.stroke(&Stroke::new(4.0), place, color(0x2b1a12), None, &Line::new((0.0, 0.0), (0.0, -158.0)));
}

fn compass(scene: &mut Scene, center: Point) {
    let card = RoundedRect::from_rect(Rect::from_center_size(center, (190.0, 190.0)), 24.0);
    fill(scene, Color::WHITE.with_alpha(0.12), &card);
    let wheel = [0xe4572e, 0xffd166, 0x4cb5ae, 0x5b7fde, 0xe4572e].map(color);
    let wheel = Gradient::new_sweep(center, 0.0, TAU as f32).with_stops(wheel);
    scene.stroke(&Stroke::new(12.0), Affine::IDENTITY, &wheel, None, &Circle::new(center, 74.0));
    let dashes = Stroke::new(3.0).with_dashes(0.0, [2.0, 8.0]);
    scene.stroke(&dashes, Affine::IDENTITY, Color::WHITE, None, &Circle::new(center, 60.0));
    let mut star = BezPath::new();
    star.move_to(center + Vec2::new(54.0, 0.0));
    (1..8).for_each(|point| star.line_to(center + Vec2::from_angle(TAU * f64::from(point) * 3.0 / 8.0) * 54.0));
    scene.fill(Fill::EvenOdd, Affine::IDENTITY, color(0xf4e3c1), None, &star);
}

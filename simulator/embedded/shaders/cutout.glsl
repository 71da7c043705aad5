// Plants, barriers, posts and signs. `detail` is the place in the cut-out tiles.
// extra.x moves a corner sideways as seen from the eye, which turns a sprite to face it.
// extra.y is 1 for what shines, and -1 for what shines only at night.
// extra.z is a corner's sway in the wind, or if negative, the heading of a fixed panel.

VARYING vec3 spot, lit;
VARYING float hidden;
flat VARYING float shown;

#ifdef VERTEX
void main() {
    vec3 ray = position - eye;
    vec2 away = normalize(ray.xy + 1e-4);
    float sway = max(extra.z, 0.0) * wind * 0.03 * sin(1.7 * time_s + position.x + position.y);
    ray.xy += vec2(-away.y, away.x) * (extra.x + sway);

    // A sprite is round, so the sun reaches some of it from any side.
    float sunny = 0.75 - 0.35 * dot(away, to_sun.xy);
    if (extra.z < 0.0) {
        vec2 normal = vec2(sin(extra.z), cos(extra.z));
        sunny = BOUNCE * to_sun.z + max(-sign(dot(normal, away)) * dot(normal, to_sun.xy), 0.0);
    }
    vec3 light = skylight * 0.92 + sunlight * sunny + night_light(ray);
    hidden = fog(ray, length(ray)) * (extra.y == 0.0 ? 1.0 : 0.6);
    vec3 albedo = extra.z < 0.0 ? wall_colour() : colour * plant_gain;
    lit = (extra.y == 0.0 ? albedo * light : colour) * (1.0 - hidden);
    shown = extra.y < 0.0 ? night : 1.0;
#ifdef SEGMENTATION
    lit = colour;
    shown = float(extra.y >= 0.0);
#endif
    spot = detail;
    gl_Position = project(ray);
}
#else
uniform sampler2DArray cutouts;

void main() {
    vec4 tile = texture(cutouts, spot, -0.4) * shown;
#ifdef SEGMENTATION
    if (tile.a < 0.4) discard;
    pixel = vec4(lit, 1.0);
#else
    pixel = vec4(tile.rgb * lit + fog_colour * (hidden * tile.a), tile.a);
#endif
}
#endif

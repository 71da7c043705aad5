// Buildings, cars and bridges. `detail` is the place in the wall tiles, and `extra` the normal.

VARYING vec3 ray, spot;
VARYING float hidden;
flat VARYING vec3 albedo, light;

#ifdef VERTEX
void main() {
    ray = position - eye;
    spot = detail;
    hidden = fog(ray, length(ray));
#ifdef SEGMENTATION
    albedo = colour;
#else
    albedo = wall_colour();
#endif
    float sunny = max(dot(extra, to_sun), 0.0) + BOUNCE * to_sun.z * (1.0 - abs(extra.z));
    light = skylight * (0.86 + 0.14 * extra.z) + sunlight * sunny;
    gl_Position = project(ray);
}
#elif defined(SEGMENTATION)
void main() { pixel = vec4(albedo, 1.0); }
#else
uniform sampler2DArray walls;

void main() {
    vec4 tile = texture(walls, spot);
    vec3 shade = tile.rgb * mix(vec3(wall_gain), albedo, tile.a) * (light + night_light(ray));
#ifdef DARK
    // Some windows are lit.
    float home = fract(dot(floor(spot.xy), vec2(0.37, 0.61)) + 7.0 * albedo.r);
    shade += vec3(0.62, 0.5, 0.28) * night * step(home, 0.3) * max(1.0 - 2.0 * tile.a, 0.0);
#endif
    pixel = vec4(mix(shade, fog_colour, hidden), 0.0);
}
#endif

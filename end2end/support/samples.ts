/** A red PNG of 40 by 20 pixels. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAACgAAAAUAQMAAADFiO34AAAAA1BMVEX/AAAZ4gk3AAAADElEQVR4nGNgGBgAAAB4AAELzr0IAAAAAElFTkSuQmCC",
  "base64",
);

export const png = (filename: string) => ({ filename, content_base64: PNG.toString("base64") });

import { defineConfig } from "vite";

export default defineConfig({
  build: {
    assetsInlineLimit: 0, // the content security policy allows only the hub's own files
    modulePreload: { polyfill: false },
    license: { fileName: "assets/licenses.md" },
    rolldownOptions: { onLog: (level, log, show) => log.code === "MODULE_LEVEL_DIRECTIVE" || show(level, log) },
  },
});

# Redshift's UNLOAD with MANIFEST. Unloading to the same prefix again replaces those rows.
delivery: manifest
manifest: {name: ["*manifest", "*manifest.json"], files: entries.url, columns: schema.elements.name}
format: csv
csv: {skip_rows: 0, skip_footer: 0}

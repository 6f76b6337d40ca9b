"""One module for each page. A page reads a `Visit`, calls the vault and renders a template."""

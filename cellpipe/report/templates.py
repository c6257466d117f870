"""Filling a page's template. Whatever goes in is escaped, unless the template says otherwise."""

import jinja2


def rendered(template: str, /, **content: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cellpipe.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(**content)

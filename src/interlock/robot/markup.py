"""XML, read strictly. yourdfpy alone would repair a broken file, and lose links."""

from typing import Any

from lxml import etree

from interlock.errors import InputError


def parse_xml(content: bytes, long_text: bool = False) -> Any:
    """Return the root element. `long_text` admits the huge text nodes of a mesh."""
    parser = etree.XMLParser(
        remove_comments=True,
        remove_pis=True,
        resolve_entities="internal",
        huge_tree=long_text,
        recover=True,
    )
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"not valid XML: {error.msg}") from None
    for fault in parser.error_log.filter_from_errors():
        # Old Gazebo blocks use prefixes that they never declare, and ROS accepts them.
        if fault.type_name != "NS_ERR_UNDEFINED_NAMESPACE":
            raise InputError(f"line {fault.line}: not valid XML: {' '.join(fault.message.split())}")
    return root


def parse_plain(content: bytes) -> Any:
    """The same, without the default namespace in which some exporters put every element."""
    root = parse_xml(content)
    if default := root.nsmap.get(None):
        for element in root.iter(f"{{{default}}}*"):
            element.tag = etree.QName(element).localname
    return root

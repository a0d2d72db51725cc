"""Facts about a module's top-level statements. Importing this does not import Triton."""

import ast


def bound_names(node: ast.AST) -> list[str]:
    """The module-level names that a statement binds."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    if isinstance(node, (ast.comprehension, ast.Lambda)):
        return []
    return [name for child in ast.iter_child_nodes(node) for name in bound_names(child)]

async def test_an_admin_adds_aliases_on_the_servers_form(page, sign_in, tenant, server):
    await sign_in("admin")
    await page.get_by_role("link", name="Servers").first.click()
    await page.get_by_role("link", name=f"{tenant.name}/main").click()
    await page.get_by_role("link", name="Change", exact=True).click()
    await page.get_by_label("Aliases").fill("read: look up, consult")
    async with page.expect_navigation():
        await page.get_by_role("button", name="Save").click()
    assert "consult" in tenant.gateway.run("export")

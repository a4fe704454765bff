def test_the_api_reference_works_under_the_content_security_policy(page, sign_in, viewer):
    sign_in(viewer)
    page.goto("/api/v1/docs")
    page.get_by_role("button", name="/api/v1/plants List Plants").click()
    page.get_by_role("button", name="Try it out").wait_for()
